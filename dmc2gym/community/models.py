"""Making a model by editing the XML of one of dm_control's."""

from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from dm_control.mujoco import Physics
from dm_control.suite import common


def stock(domain_name: str) -> Element:
    return ElementTree.fromstring(common.read_model(f"{domain_name}.xml"))


def with_floor(domain_name: str, floor_name: str, half_length: float) -> Element:
    """A stock model whose floor has another length, about the same centre."""
    model = stock(domain_name)
    floor = find(model, f".//geom[@name='{floor_name}']")
    _, *other_sizes = floor.attrib["size"].split()
    floor.set("size", " ".join([str(half_length), *other_sizes]))
    return model


def find(parent: Element, path: str) -> Element:
    element = parent.find(path)
    if element is None:
        raise ValueError(
            f"The installed dm_control's model has no {path}, which this task edits. Install a "
            "release of dm_control that has it, such as 1.0.54."
        )
    return element


def add_after(parent: Element, path: str, new_children: list[Element]) -> None:
    """MuJoCo numbers the parts of a model in their order, so their place matters."""
    place = list(parent).index(find(parent, path)) + 1
    parent[place:place] = new_children


def compile_physics(physics_class: type[Physics], model: Element) -> Physics:
    return physics_class.from_xml_string(ElementTree.tostring(model), common.ASSETS)
