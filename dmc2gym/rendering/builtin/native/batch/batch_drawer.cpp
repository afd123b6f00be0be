#include "batch/batch_drawer.h"

#include <algorithm>
#include <cstddef>
#include <cstring>

#include "scene/validate.h"

namespace dmc2gym {
namespace {

// MuJoCo's signatures, with its structs left opaque.
using UpdateScene = void(const void* model, void* data, Address option, Address perturbation,
                         Address camera, int categories, Address scene);
using AddGeoms = void(const void* model, void* data, Address option, Address perturbation,
                      int categories, Address scene);

template <typename Value>
Value read(Address address) {
  Value value;
  std::memcpy(&value, reinterpret_cast<const void*>(address), sizeof value);
  return value;
}

template <typename Record>
void read_records(const StructArray& array, size_t count, Record* records) {
  for (size_t i = 0; i < count; ++i) {
    const char* from = reinterpret_cast<const char*>(array.first + i * array.stride);
    char* to = reinterpret_cast<char*>(records + i);
    std::memcpy(to, array.defaults.data(), sizeof(Record));
    for (const auto& run : array.runs) std::memcpy(to + run.to, from + run.from, run.bytes);
  }
}

void find_runs(StructArray& array) {
  for (int byte = 0; byte < int(array.offsets.size()); ++byte) {
    const int offset = array.offsets[byte];
    if (offset < 0) continue;
    const bool goes_on = byte > 0 && offset > 0 && array.offsets[byte - 1] == offset - 1;
    if (!goes_on) array.runs.push_back({offset, byte, 0});
    ++array.runs.back().bytes;
  }
}

// Until this, a geom's `texid` holds the index of its material.
void look_up_textures(const Materials& materials, Address model, Scene& scene) {
  const auto texid = read<const int32_t*>(model + materials.texid);
  const auto texuniform = read<const uint8_t*>(model + materials.texuniform);
  const auto texrepeat = read<const float*>(model + materials.texrepeat);
  for (GeomRecord& geom : scene.geoms) {
    const int material = geom.texid;
    if (material < 0) continue;
    geom.texid = texid[material * materials.roles + materials.rgb_role];
    geom.texuniform = texuniform[material];
    std::copy_n(texrepeat + 2 * material, 2, geom.texrepeat);
  }
}

// MuJoCo centres an infinite plane on the camera of the scene's last update, which was another
// env's. So the cameras are zeroed first, as in the new scene that dm_control makes for each frame.
void forget_cameras(const MjvScene& scene) {
  for (size_t eye = 0; eye < 2; ++eye) {
    char* camera = reinterpret_cast<char*>(scene.eyes.first + eye * scene.eyes.stride);
    std::memset(camera + scene.eyes.offsets[offsetof(CameraRecord, pos)], 0,
                sizeof(CameraRecord::pos));
  }
}

void read_scene(const MjvScene& source, Scene& scene) {
  for (const int offset : source.lenses.offsets) {
    if (offset >= 0 && read<char>(source.lenses.first + offset)) throw Unsupported("this camera");
  }
  scene.geoms.resize(read<int>(source.ngeom));
  scene.lights.resize(read<int>(source.nlight));
  read_records(source.geoms, scene.geoms.size(), scene.geoms.data());
  read_records(source.lights, scene.lights.size(), scene.lights.data());
  read_records(source.eyes, 2, scene.eyes);
}

// Gives `scene` those of `sample`'s meshes that it shows too, with its own heights and bodies.
void share_meshes(const Scene& sample, const MujocoCalls& calls, Address model, Address data,
                  Scene& scene) {
  scene.meshes.clear();
  for (Mesh mesh : sample.meshes) {
    const GeomRecord& wanted = sample.geoms[mesh.geom];
    const auto geom = std::find_if(scene.geoms.begin(), scene.geoms.end(), [&](const auto& each) {
      return each.objtype == wanted.objtype && each.objid == wanted.objid &&
             each.type == wanted.type && each.dataid == wanted.dataid;
    });
    if (geom == scene.geoms.end()) continue;
    mesh.geom = int(geom - scene.geoms.begin());
    if (mesh.field.heights) mesh.field.heights = read<const float*>(model + calls.hfield_data);
    if (mesh.is_skin()) {
      mesh.skin.body_positions = read<const double*>(data + calls.xpos);
      mesh.skin.body_rotations = read<const double*>(data + calls.xquat);
    }
    scene.meshes.push_back(mesh);
  }
}

}  // namespace

SceneGatherer::SceneGatherer(const MujocoCalls& calls, const std::vector<MjvScene>& scenes)
    : calls_(calls) {
  for (MjvScene scene : scenes) {
    const bool fits = scene.geoms.offsets.size() == sizeof(GeomRecord) &&
                      scene.lights.offsets.size() == sizeof(LightRecord) &&
                      scene.eyes.offsets.size() == sizeof(CameraRecord);
    if (!fits) throw std::invalid_argument("there must be an offset for each byte of a record");
    for (StructArray* array : {&scene.geoms, &scene.lights, &scene.eyes}) find_runs(*array);
    workspaces_.push_back({scene, {}});
  }
}

void SceneGatherer::set_sample(const Scene& sample) {
  sample_ = &sample;
  for (Workspace& workspace : workspaces_) {
    workspace.scene.textures = sample.textures;
    workspace.scene.settings = sample.settings;
  }
}

const Scene* SceneGatherer::gather(int slot, const void* model, void* data, Address camera) {
  if (!sample_) return nullptr;
  Workspace& workspace = workspaces_[slot];
  const Address mjv_scene = workspace.mjv_scene.address;
  forget_cameras(workspace.mjv_scene);
  reinterpret_cast<UpdateScene*>(calls_.mjv_updateScene)(model, data, calls_.option, 0, camera,
                                                         calls_.categories, mjv_scene);
  if (calls_.skin_option) {
    reinterpret_cast<AddGeoms*>(calls_.mjv_addGeoms)(model, data, calls_.skin_option, 0,
                                                     calls_.categories, mjv_scene);
  }
  try {
    read_scene(workspace.mjv_scene, workspace.scene);
    if (calls_.materials) look_up_textures(*calls_.materials, Address(model), workspace.scene);
    share_meshes(*sample_, calls_, Address(model), Address(data), workspace.scene);
    validate(workspace.scene);
    return &workspace.scene;
  } catch (const std::exception&) {
    return nullptr;
  }
}

bool Painter::paint(void* self, int slot, const void* model, void* data, int env, char* frame,
                    int threads) {
  const Painter& painter = *static_cast<const Painter*>(self);
  const Scene* scene = painter.gatherer.gather(slot, model, data, painter.camera);
  if (!scene) return false;
  try {
    Canvas canvas = painter.canvas;
    canvas.threads = threads;
    if (canvas.scenery) canvas.scenery->check(env);
    const Job job = {scene, env, frame};
    draw_all(&job, 1, canvas);
    return true;
  } catch (const std::exception&) {
    return false;  // Python draws this env again, and raises the error
  }
}

}  // namespace dmc2gym
