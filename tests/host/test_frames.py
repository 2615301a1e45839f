import cv2
import numpy as np
import pytest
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
        ([frame / 100 for frame in GREY], "ambiguous"),
        ([frame * 16.0 for frame in GREY], "which value is white"),
        ([frame / 128 - 1 for frame in GREY], "black is 0"),
        ([GREY[0], GREY[1] * np.nan], "frame 1 holds NaN"),
        ([GREY[0], GREY[1][:-1]], "frame 0 is 48x32, but frame 1 is 48x31"),
        ([GREY[0], None], "not NoneType"),
        ([image.transpose(2, 0, 1) for image in RGB], r"shape \(3, 32, 48\)"),
        ([np.zeros((8, 8200), np.uint8)] * 2, "limit of 8190"),
        (GREY[:1], "only frame 0"),
        (RGB[0], "two frames or more"),
        ([], "there are none"),
        (__file__, "not named as a video"),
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


def test_a_folder_goes_by_number_and_leaves_strays_out(tmp_path, caplog):
    save(tmp_path, ["été_1.png", "Été_2.PNG", "été_10.png", "été_11 (é).bmp"])
    save(tmp_path, ["mask.png", "._été_1.png"])
    (tmp_path / "Thumbs.db").write_text("not an image")
    (tmp_path / "été_3.png").mkdir()
    np.testing.assert_array_equal(read(tmp_path), FRAMES)
    assert "left out mask.png" in caplog.text


def test_two_series_in_a_folder_are_ambiguous(tmp_path):
    save(tmp_path, ["left0.png", "left1.png", "right0.png", "right1.png"])
    with pytest.raises(InputError, match=r"left0\.png and right0\.png"):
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


@pytest.fixture(params=["mp4", "avi", "mkv", "gif", "y4m"])
def video(request, tmp_path):
    """A file of twelve frames, and the frames."""
    path, frames = tmp_path / f"vidéo %d.{request.param}", scenes.pan(96, 64, length=12).frames
    if request.param == "gif":
        first, *rest = map(Image.fromarray, frames)
        first.save(path, save_all=True, append_images=rest, duration=40)
    elif request.param == "y4m":
        header = b"YUV4MPEG2 W96 H64 F25:1 Ip A1:1 Cmono XCOLORRANGE=FULL\n"
        path.write_bytes(header + b"".join(b"FRAME\n" + frame.tobytes() for frame in frames))
    else:
        writer = cv2.VideoWriter(str(path), cv2.CAP_FFMPEG, cv2.VideoWriter.fourcc(*"mp4v"), 25, (96, 64))
        for frame in frames:
            writer.write(cv2.cvtColor(frame, cv2.COLOR_GRAY2BGR))
        writer.release()
    return path, frames


def test_videos(video):
    path, frames = video
    clip = Clip(path, Config(), span=slice(2, 100, 3))
    assert (clip.count, clip.rate) == (4, pytest.approx(25 / 3))
    assert np.abs(np.array(list(clip), int) - frames[2::3]).mean() < 5


def test_a_truncated_video_is_refused_at_once(video):
    path, _ = video
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 7 // 10])
    with pytest.raises(InputError, match="cut short"):
        Clip(path, Config())
    if path.suffix != ".mp4":  # its index was at the end
        assert len(read(path, span=slice(3))) == 3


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
