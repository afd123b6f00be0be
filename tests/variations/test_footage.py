"""Footage as users have it."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import dmc2gym
from dmc2gym.variations import Background
from dmc2gym.variations.footage import davis, decoding, finding, generated
from tests.variations.support import color_of, write_folders, write_frames, write_mp4

REQUEST = decoding.Request(8, 12, gray=False, max_frames=None)


def read(source, request=REQUEST, split=None, videos=None, limit=64):
    return decoding.decode(finding.find(Background(source).source, split, videos), request, limit)


def assert_shows(footage, videos, length=4):
    assert footage.lengths.tolist() == [length] * len(videos)
    expected = color_of(np.repeat(videos, length), np.tile(np.arange(length), len(videos)))
    assert np.abs(footage.frames - expected[:, None, None]).max() <= 4  # for lossy formats


def test_videos_of_mixed_sizes_among_stray_files_come_in_natural_order():
    write_mp4("clips/video2.mp4", 0, size=(48, 32))
    write_mp4("clips/video10.MP4", 1)
    for stray in ("._video2.mp4", ".DS_Store", "Thumbs.db", "README.txt", "cover.jpg"):
        Path("clips", stray).write_text("stray")
    assert_shows(read("clips"), [0, 1])
    assert_shows(read("clips/video*"), [0, 1])
    assert_shows(read([Path("clips/video10.MP4"), "clips/video2.mp4"]), [1, 0])


def test_frames_may_differ_in_size_and_format_and_lack_leading_zeros():
    Path("my clips [1]/é").mkdir(parents=True)
    names = ["9.jpg", "10.PNG", "11.bmp", "100.webp"]
    for frame, name in enumerate(names):
        image = Image.new("RGB", (20 + 9 * frame, 16), tuple(color_of(0, frame).tolist()))
        image.convert("RGBA" if "PNG" in name else "RGB").save(Path("my clips [1]/é", name))
    assert_shows(read("my clips [1]"), [0])
    assert_shows(read("my clips [1]/**/*.*"), [0])


def test_sixteen_bits_and_a_turned_camera_are_read_as_they_look():
    Image.fromarray(np.full((8, 8), 0x8000, np.uint16)).save("deep.png")
    assert (read("deep.png").frames == 128).all()
    top_is_white = Image.fromarray(np.repeat(np.uint8([255, 0]), 128).reshape(16, 16))
    exif = Image.Exif()
    exif[0x0112] = 3  # upside down
    top_is_white.save("turned.jpg", exif=exif)
    assert read("turned.jpg").frames[0, 0].max() < 10


@pytest.mark.parametrize("given", ["data", "data/DAVIS", "data/DAVIS/JPEGImages/480p"])
def test_davis_is_found_from_any_of_its_folders_and_split(given):
    write_folders("data/DAVIS/JPEGImages/480p", ["bear", "blackswan", "bmx-bumps", "boat"])
    write_folders("data/DAVIS/Annotations/480p", ["bear"])
    assert_shows(read(given, split="train", videos=3), [0, 2, 3])
    assert_shows(read(given, videos=["boat", "bear"]), [3, 0])
    with pytest.raises(ValueError, match="lacks 29 of the val videos"):
        read(given, split="val")


@pytest.mark.parametrize("given", [".", "DAVIS", "DAVIS/*", "DAVIS/*/*/*", "DAVIS/JPEGImages"])
def test_davis_at_full_resolution_shows_no_mask(given):
    write_folders("DAVIS/JPEGImages/Full-Resolution", ["bear"])
    write_frames("DAVIS/Annotations/Full-Resolution/bear", video=5)
    assert_shows(read(given), [0])


def test_a_video_with_uneven_frame_times_has_each_frame_once():
    first, *others = (Image.new("RGB", (16, 16), (60 * number,) * 3) for number in range(4))
    first.save("uneven.gif", save_all=True, append_images=others, duration=[20, 20, 1000, 40])
    np.testing.assert_allclose(read("uneven.gif").frames[:, 0, 0, 0], [0, 60, 120, 180], atol=3)


def test_a_link_back_to_a_folder_adds_no_video():
    write_folders("clips", ["a"])
    Path("clips/loop").symlink_to(".")
    assert_shows(read("clips"), [0])


def test_oversized_footage_is_refused_unread():
    with pytest.raises(ValueError, match="videos must be"):
        Background("color", videos=10**9)
    with pytest.raises(ValueError, match="takes over 2048 MiB"):
        dmc2gym.make("cartpole-swingup", variations=Background("noise", size=4096))
    Image.new("1", (8200, 8200)).save("huge.png")
    with pytest.raises(ValueError, match="over 67108864 pixels"):
        read("huge.png")


def test_other_footage_is_all_for_training_even_with_a_name_of_davis():
    assert [len(davis.VIDEOS[split]) for split in ("train", "val")] == [60, 30]
    write_folders("pets", ["cat", "dog", "fish"])
    assert_shows(read("pets", split="train"), [0, 1, 2])
    with pytest.raises(ValueError, match=r"4 videos were asked for.* only 3"):
        read("pets", videos=4)


def test_max_frames_and_gray():
    footage = read(write_folders("clips"), REQUEST._replace(gray=True, max_frames=6))
    assert footage.lengths.tolist() == [4, 2]
    assert footage.frames[0, 0, 0].tolist() == [58] * 3


def test_footage_is_decoded_once_until_a_file_changes():
    first = read(write_folders("clips"))
    assert read("clips") is first
    write_frames("clips/a", video=5, size=(30, 30))
    assert_shows(read("clips"), [5, 1, 2])


def test_unused_footage_makes_way_under_the_memory_limit():
    write_folders("clips")
    large = REQUEST._replace(height=150, width=150)  # 0.8 MiB
    read("clips", large, limit=1)
    kept = read("clips", large._replace(gray=True), limit=1)
    assert sum(each.frames.nbytes for each in decoding._recent.values()) <= 2**20
    assert next(reversed(decoding._recent.values())) is kept
    with pytest.raises(ValueError, match=r"over 1 MiB.*memory_limit"):
        dmc2gym.make("cartpole-swingup", variations=Background("clips", memory_limit=1))


def test_generated_noise_is_uniform_and_shapes_move():
    noise = decoding.decode(generated.videos("noise", None), REQUEST, 64).frames
    assert abs(noise.mean() - 127.5) < 1 and abs(noise.std() - 73.9) < 1
    assert abs(np.corrcoef(noise[:-1].ravel(), noise[1:].ravel())[0, 1]) < 0.02
    shapes = decoding.decode(generated.videos("shapes", 2), REQUEST._replace(height=32), 64)
    assert 0 < (shapes.frames[0] != shapes.frames[1]).mean() < 0.3
    assert (shapes.frames[0] != shapes.frames[64]).mean() > 0.9


def cut_off(path):
    content = Path(path).read_bytes()
    Path(path).write_bytes(content[: len(content) * 2 // 3])


@pytest.mark.parametrize(
    ("spoil", "error", "words"),
    [
        (lambda: shutil.rmtree("clips"), FileNotFoundError, "no footage at .*clips"),
        (lambda: Path("clips/a/00001.png").write_text("x"), ValueError, "00001.png.*Replace"),
        (lambda: cut_off("clips/a/00002.png"), ValueError, "00002.png"),
        (lambda: Path("clips/empty.mp4").touch(), ValueError, "empty.mp4"),
        (lambda: (write_mp4("clips/v.mp4"), cut_off("clips/v.mp4")), ValueError, "v.mp4"),
        (lambda: Path("clips/gone.mp4").symlink_to("nowhere"), ValueError, "gone.mp4"),
        (lambda: shutil.rmtree("clips/a"), ValueError, "holds no footage"),
    ],
)
def test_bad_footage_is_refused_as_the_env_is_made(spoil, error, words):
    write_folders("clips", ["a"])
    spoil()
    with pytest.raises(error, match=words):
        dmc2gym.make("cartpole-swingup", variations=Background("clips"))


def test_photos_that_a_subfolder_displaces_are_named():
    write_frames("photos", length=5)
    write_frames("photos/edited", length=1)
    with pytest.raises(ValueError, match="photos has 5 images beside"):
        dmc2gym.make("pendulum-swingup", from_pixels=True, variations=Background("photos"))


def test_an_image_of_floats_is_refused():
    Path("floats").mkdir()
    Image.fromarray(np.full((8, 8), 0.5, np.float32)).save("floats/0.tiff")
    with pytest.raises(ValueError, match="no fixed white"):
        dmc2gym.make("pendulum-swingup", from_pixels=True, variations=Background("floats"))
