"""Video files, made here with PyAV."""

from fractions import Fraction

import av
import numpy as np
import pytest
from PIL import Image

from seamflow import Config, InputError, scenes
from seamflow.io.frames import Clip

FRAMES = scenes.pan(96, 64, length=12).frames
KINDS = {
    "mp4": ("mp4", "libx264"),
    "avi": ("avi", "mpeg4"),
    "mkv": ("matroska", "mpeg4"),
    "wmv": ("asf", "wmv2"),
    "flv": ("flv", "flv"),
    "y4m": ("yuv4mpegpipe", "rawvideo"),
    "gif": None,
    "vob": ("vob", "mpeg2video"),
    "264": ("h264", "libx264"),
    "ts": ("mpegts", "libx264"),
    "mjpeg": ("mjpeg", "mjpeg"),
}
STATE_THEIR_LENGTH = list(KINDS)[:7]


def write(path, frames=FRAMES, kind=None, pixels="yuv420p", ticks=None, rotation=0):
    kind = kind or KINDS[path.suffix[1:]]
    if not kind:
        first, *rest = map(Image.fromarray, frames)
        first.save(path, save_all=True, append_images=rest, duration=40)
        return path
    container, codec = kind
    with path.open("w+b") as file, av.open(file, "w", format=container) as output:
        stream = output.add_stream(codec, 25, {"qmin": "2", "qmax": "2"})
        stream.codec_context.height, stream.codec_context.width = frames[0].shape
        stream.codec_context.pix_fmt = "yuvj420p" if codec == "mjpeg" else pixels
        if rotation:
            stream.set_display_rotation(rotation)
        for tick, frame in zip(ticks or range(len(frames)), frames, strict=True):
            picture = av.VideoFrame.from_ndarray(frame, "gray" if frame.dtype == np.uint8 else "gray16le")
            picture.pts, picture.time_base = tick, Fraction(1, 25)
            output.mux(stream.encode(picture))
        output.mux(stream.encode(None))
    return path


def clip(path, **options):
    return Clip(path, Config(), **options)


def assert_close(frames, expected):
    assert np.abs(np.array(list(frames), int) - expected).mean() < 3


@pytest.mark.parametrize("suffix", KINDS)
def test_videos(tmp_path, suffix):
    video = clip(write(tmp_path / f"vidéo %d.{suffix}"), span=slice(2, 100, 3))
    assert (video.count, video.exact_count(), video.rate) == (4, 4, pytest.approx(25 / 3))
    assert_close(video, FRAMES[2::3])
    origins = [frame.origin for frame in video.frames()]
    assert [origin.number for origin in origins] == [2, 5, 8, 11]
    assert [origin.time for origin in origins] == pytest.approx([0.08, 0.2, 0.32, 0.44], abs=1e-3)


def test_tags_need_not_be_utf_8(tmp_path):
    path = write(tmp_path / "old.avi")
    assert b"Lavf" in path.read_bytes()
    path.write_bytes(path.read_bytes().replace(b"Lavf", "Café".encode("latin-1")))
    assert_close(clip(path), FRAMES)


def test_the_content_decides_and_not_the_name(tmp_path):
    assert clip(write(tmp_path / "a.mkv").rename(tmp_path / "recording")).count == 12


@pytest.mark.parametrize("suffix", STATE_THEIR_LENGTH)
@pytest.mark.parametrize("kept", [0.7, 0.9])
def test_a_truncated_video_is_refused_at_once(tmp_path, suffix, kept):
    path = write(tmp_path / f"a.{suffix}")
    path.write_bytes(path.read_bytes()[: int(kept * path.stat().st_size)])
    with pytest.raises(InputError, match="cut short"):
        clip(path)
    if suffix != "mp4":  # its index was at the end
        assert_close(clip(path, span=slice(3)), FRAMES[:3])


def test_a_stream_that_was_cut_off_ends_with_its_last_whole_frame(tmp_path, caplog):
    path = write(tmp_path / "a.m2v", kind=("mpeg2video", "mpeg2video"))
    path.write_bytes(path.read_bytes()[:-100])
    assert_close(clip(path), FRAMES[:11])
    assert clip(path).exact_count() == 11
    assert "cut short" in caplog.text


def test_damage_in_the_middle_is_named(tmp_path):
    path = write(tmp_path / "a.m2v", FRAMES * 3, kind=("mpeg2video", "mpeg2video"))
    data = path.read_bytes()
    path.write_bytes(data[: len(data) // 2] + data[len(data) // 2 + 150 :])
    with pytest.raises(InputError, match="damaged at frame"):
        list(clip(path))


def test_frames_that_an_edit_list_trims_are_not_counted(tmp_path):
    """Trimming without encoding keeps the frames from the last key frame on, and gives them negative times."""
    video = clip(write(tmp_path / "a.mp4", ticks=range(-7, 5)))
    assert video.count == video.exact_count() == 5
    assert_close(video, FRAMES[7:])


def test_times_show_dropped_frames(tmp_path):
    video = clip(write(tmp_path / "a.mkv", FRAMES[:3], ticks=[0, 1, 5]))
    assert [frame.origin.time for frame in video.frames()] == pytest.approx([0, 0.04, 0.2])


def test_a_stream_that_changes_size_is_not_rescaled_unasked(tmp_path):
    parts = write(tmp_path / "a.264"), write(tmp_path / "b.264", [frame[:32, :48].copy() for frame in FRAMES])
    (tmp_path / "joined.264").write_bytes(b"".join(part.read_bytes() for part in parts))
    with pytest.raises(InputError, match=r"is 96x64, but frame 12 of .* is 48x32"):
        list(clip(tmp_path / "joined.264"))
    assert len(list(clip(tmp_path / "joined.264", size=(48, 32)))) == 24


def test_a_phones_video_is_turned_upright(tmp_path):
    assert_close(clip(write(tmp_path / "a.mp4", rotation=90)), np.rot90(FRAMES, axes=(1, 2)))


def test_deep_grey_video_keeps_its_depth(tmp_path):
    deep = [30000 + 2 * frame.astype(np.uint16) for frame in FRAMES]
    path = write(tmp_path / "a.mkv", deep, ("matroska", "ffv1"), "gray16le")
    np.testing.assert_array_equal(list(clip(path)), list(clip(deep)))


def test_stills_that_only_ffmpeg_reads(tmp_path):
    for number, frame in enumerate(FRAMES[:2]):
        write(tmp_path / f"{number}.dpx", [frame], ("image2pipe", "dpx"), "rgb24")
    np.testing.assert_array_equal(list(clip(tmp_path)), FRAMES[:2])


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.txt", "some words\n" * 2000),
        ("a.ffconcat", "ffconcat version 1.0\nfile a.ts\n"),
        ("a.m3u8", "#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\na.ts\n#EXT-X-ENDLIST\n"),
    ],
    ids=["text", "concat", "playlist"],
)
def test_text_is_not_played_and_playlists_are_not_followed(tmp_path, name, text):
    write(tmp_path / "a.ts")
    (tmp_path / name).write_text(text)
    with pytest.raises(InputError, match="neither a video nor an image"):
        clip(tmp_path / name)
