import cv2
import numpy as np
import pytest
import tifffile
from PIL import Image

from seamflow import Config, InputError, scenes
from seamflow.io.frames import Clip

FRAMES = scenes.pan(48, 32, length=4).frames
GREY = FRAMES[:2]
RGB = [np.dstack([frame, frame[::-1], frame[:, ::-1]]) for frame in GREY]


def read(source, **options):
    return list(Clip(source, Config(), **options))


def save(folder, names, images=FRAMES):
    for name, image in zip(names, images, strict=False):
        (folder / name).write_bytes(cv2.imencode((folder / name).suffix.lower(), image)[1])
    return [folder / name for name in names]


def read_only(image):
    image = image.copy()
    image.flags.writeable = False
    return image


FORMS = {
    "10 bits": lambda image: image.astype(np.uint16) << 2,
    "12 bits": lambda image: image.astype(np.uint16) << 4,
    "12 bits stretched": lambda image: np.rint(image * (4095 / 255)).astype(np.uint16),
    "16 bits": lambda image: image.astype(np.uint16) << 8,
    "16 bits stretched": lambda image: image.astype(np.uint16) * 257,
    "big-endian": lambda image: (image.astype(np.uint16) << 4).astype(">u2"),
    "0..1": lambda image: image / 255,
    "half floats": lambda image: (image / 255).astype(np.float16),
    "0..255": lambda image: image.astype(np.float32),
    "lists": lambda image: image.tolist(),
    "column-major": np.asfortranarray,
    "strided": lambda image: image.repeat(2, 1)[:, ::2],
    "read-only": read_only,
}


@pytest.mark.parametrize("form", FORMS)
def test_the_same_picture_gives_the_same_frames(form):
    convert = FORMS[form]
    np.testing.assert_array_equal(read([convert(image) for image in GREY]), GREY)
    np.testing.assert_array_equal(read(convert(image) for image in GREY), GREY)
    expected = [cv2.cvtColor(image, cv2.COLOR_RGB2GRAY) for image in RGB]
    np.testing.assert_array_equal(read([convert(image) for image in RGB]), expected)


@pytest.mark.parametrize(("dtype", "shift"), [(np.uint8, 0), (np.uint16, 4)])
def test_alpha_is_ignored(dtype, shift):
    opaque = np.full(GREY[0].shape, np.iinfo(dtype).max, dtype)
    rgba = [np.dstack([image.astype(dtype) << shift, opaque]) for image in RGB]
    np.testing.assert_array_equal(read(rgba), read(RGB))


def test_a_palette_image_gives_its_colours_not_its_indices():
    images = [Image.fromarray(image).quantize() for image in RGB]
    np.testing.assert_array_equal(read(images), read([np.array(image.convert("RGB")) for image in images]))


def test_a_reused_buffer_is_copied():
    def camera():
        buffer = np.empty_like(FRAMES[0])
        for frame in FRAMES:
            buffer[:] = frame
            yield buffer

    np.testing.assert_array_equal(read(camera()), FRAMES)


def test_a_dark_opening_is_on_the_scale_of_the_whole_clip(tmp_path):
    clip = [FRAMES[0] // 8, FRAMES[1] // 8, FRAMES[2]]
    deep = [frame.astype(np.uint16) << 4 for frame in clip]
    save(tmp_path, ["0.png", "1.png", "2.png"], deep)
    np.testing.assert_array_equal(read(tmp_path), clip)
    np.testing.assert_array_equal(read(deep), clip)
    with pytest.raises(InputError, match=r"frame 2 reaches.*white"):
        read(iter(deep))
    np.testing.assert_array_equal(read(iter(deep), white=4095), clip)


@pytest.mark.parametrize(
    ("frames", "message"),
    [
        ([GREY[0], GREY[1] * np.nan], "frame 1 holds NaN"),
        ([GREY[0], GREY[1][:-1]], "frame 0 is 48x32, but frame 1 is 48x31"),
        ([GREY[0], None], "not NoneType"),
        ([image.transpose(2, 0, 1) for image in RGB], r"shape \(3, 32, 48\)"),
        ([np.zeros((8, 8200), np.uint8)] * 2, "limit of 8190"),
        (GREY[:1], "only frame 0"),
        (RGB[0], "two frames or more"),
        ([], "there are none"),
        (__file__, "neither a video nor an image"),
        ("nowhere.mp4", "no such file"),
    ],
)
def test_bad_frames_are_named(frames, message):
    with pytest.raises(InputError, match=message):
        read(frames)


@pytest.mark.parametrize("suffix", [".png", ".pgm", ".tiff", ".bmp"])
def test_lossless_files(tmp_path, suffix):
    np.testing.assert_array_equal(read(save(tmp_path, [f"a{suffix}", f"b{suffix}"])), GREY)


def test_colour_files_agree_with_colour_arrays(tmp_path):
    paths = save(tmp_path, ["a.png", "b.png"], [image[..., ::-1].astype(np.uint16) << 2 for image in RGB])
    np.testing.assert_array_equal(read(paths), read(RGB))


def test_exif_rotation_is_obeyed(tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(GREY[0]).save(tmp_path / "0.jpg", quality=100)
    Image.fromarray(np.rot90(GREY[0])).save(tmp_path / "1.jpg", quality=100, exif=exif)
    upright, turned = read(tmp_path)
    np.testing.assert_allclose(turned.astype(int), upright, atol=2)


def test_a_tiff_stack_is_a_clip(tmp_path):
    cv2.imwritemulti(str(tmp_path / "stack.tif"), [frame.astype(np.uint16) << 4 for frame in FRAMES])
    np.testing.assert_array_equal(read(tmp_path / "stack.tif"), FRAMES)


@pytest.mark.parametrize("compression", ["zstd", "lzma", "lzw"])
@pytest.mark.parametrize("dtype", [np.uint8, np.uint16, np.int16, np.float32])
@pytest.mark.parametrize("images", [GREY, RGB], ids=["grey", "colour"])
def test_tiff_of_any_compression_and_sample_type(tmp_path, compression, dtype, images):
    stored = [image.astype(dtype) * dtype(16 if np.dtype(dtype).itemsize == 2 else 1) for image in images]
    for number, image in enumerate(stored):
        photometric = "rgb" if image.ndim == 3 else None
        tifffile.imwrite(tmp_path / f"{number}.tif", image, compression=compression, photometric=photometric)
    np.testing.assert_array_equal(read(tmp_path), read(images))


def test_signed_tiff_keeps_the_order_of_its_samples(tmp_path):
    tifffile.imwrite(tmp_path / "ct.tif", np.int16(GREY) * 8 - 1024)
    assert np.corrcoef(np.ravel(read(tmp_path / "ct.tif")), np.ravel(GREY))[0, 1] > 0.999


@pytest.mark.parametrize("mode", ["L", "P", "CMYK"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_tiff_is_turned_upright_and_its_colours_looked_up(tmp_path, mode, orientation):
    for name, stored in (("a.tif", mode), ("b.png", "L")):
        exif = Image.Exif()
        exif[0x0112] = orientation
        Image.fromarray(GREY[0]).convert(stored).save(tmp_path / name, exif=exif)
    np.testing.assert_array_equal(*read(tmp_path))


@pytest.mark.parametrize("options", [{}, {"imagej": True, "truncate": True}, {"bigtiff": True}])
def test_every_page_of_a_stack_is_read_or_the_stack_is_refused(tmp_path, options):
    path = tmp_path / "stack.tif"
    tifffile.imwrite(path, np.uint16(FRAMES * 2) << 4, **options)
    np.testing.assert_array_equal(read(path), FRAMES * 2)
    np.testing.assert_array_equal(read(tmp_path, span=slice(1, 4, 2)), FRAMES[1::2])
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.raises(InputError, match="cut short"):
        read(path)


def test_a_stack_of_several_channels_is_not_taken_for_a_clip(tmp_path):
    stack = np.reshape(FRAMES, (2, 2, 32, 48))
    tifffile.imwrite(tmp_path / "cells.tif", stack, imagej=True, metadata={"axes": "TCYX"})
    with pytest.raises(InputError, match=r"time \(2\) and channel \(2\)"):
        read(tmp_path / "cells.tif")


@pytest.mark.parametrize("suffix", [".tif", ".png", ".webp", ".gif"])
def test_several_stacks_are_not_read_as_their_first_pages(tmp_path, suffix):
    first, *rest = map(Image.fromarray, FRAMES)
    paths = [tmp_path / f"part{number}{suffix}" for number in (1, 2)]
    for path in paths:
        first.save(path, save_all=True, append_images=rest)
    for source in (tmp_path, paths, iter(paths)):
        with pytest.raises(InputError, match=f"part1{suffix} is a stack of 4 frames"):
            read(source)


@pytest.mark.parametrize("name", ["a.png", "a.apng", "a.webp"])
def test_an_animation_is_a_clip_with_times(tmp_path, name):
    first, *rest = map(Image.fromarray, FRAMES)
    first.save(tmp_path / name, save_all=True, append_images=rest, duration=[50, 50, 100, 50], lossless=True)
    frames = list(Clip(tmp_path / name, Config(), span=slice(1, None)).frames())
    np.testing.assert_array_equal([frame.image for frame in frames], FRAMES[1:])
    assert [frame.origin.time for frame in frames] == pytest.approx([0.05, 0.1, 0.2])


def test_a_photographs_preview_is_no_second_frame(tmp_path):
    for number, frame in enumerate(map(Image.fromarray, GREY)):
        preview = [frame.resize((12, 8))]
        frame.save(tmp_path / f"{number}.jpg", "MPO", save_all=True, append_images=preview, quality=100)
    np.testing.assert_allclose(np.int16(read(tmp_path)), GREY, atol=2)


@pytest.mark.parametrize("kind", ["JPEG2000", "TGA", "PCX", "SGI", "GIF", "PNG"])
def test_a_folder_of_any_kind_that_a_library_reads(tmp_path, kind):
    for number, frame in enumerate(FRAMES):
        Image.fromarray(frame).save(tmp_path / f"{number}.dat", kind)
    (tmp_path / "notes1.txt").write_text("no image\n" * 100)
    (tmp_path / "notes2.txt").write_text("no image\n" * 100)
    np.testing.assert_array_equal(read(tmp_path), FRAMES)


def test_a_damaged_last_file_is_not_passed_over(tmp_path):
    save(tmp_path, ["0.png", "1.png"])
    (tmp_path / "2.png").touch()
    with pytest.raises(InputError, match=r"2\.png is cut short"):
        read(tmp_path)


def test_an_odd_file_is_found_before_any_frame_is_read(tmp_path):
    save(tmp_path, ["0.png", "1.png", "2.png"], [*GREY, FRAMES[2][:20]])
    with pytest.raises(InputError, match=r"2\.png is 48x20"):
        Clip(tmp_path, Config())


@pytest.mark.parametrize("suffix", [".png", ".jpg", ".pgm", ".tiff", ".bmp"])
@pytest.mark.parametrize("kept", [0, 0.01, 0.7])
def test_a_truncated_image_is_refused(tmp_path, suffix, kept, capfd):
    paths = save(tmp_path, [f"a{suffix}", f"b{suffix}"])
    data = paths[1].read_bytes()
    paths[1].write_bytes(data[: int(kept * len(data))])
    with pytest.raises(InputError, match=f"b{suffix} is cut short"):
        read(paths)
    assert "libpng" not in capfd.readouterr().err


def test_size_scale_and_span():
    assert read(FRAMES, size=(20, 10))[0].shape == (10, 20)
    assert read(FRAMES, scale=0.5)[0].shape == (16, 24)
    clip = Clip(FRAMES, Config(), span=slice(1, None, 2))
    assert clip.count == 2
    np.testing.assert_array_equal(list(clip), FRAMES[1::2])


def test_every_sample_image_and_video_is_read(data):
    formats = data / "formats"
    for path in formats.glob("*/*"):
        if path.parent.name == "video":
            clip = Clip(path, Config(), span=slice(100))
            assert sum(1 for _ in clip) == clip.count
        elif path.suffix not in (".txt", ""):
            assert read([path, path], size=(16, 16))[0].dtype == np.uint8
    upright, *turned = read(formats / "exif", scale=0.1)
    assert max(np.abs(frame.astype(int) - upright).mean() for frame in turned) < 3
