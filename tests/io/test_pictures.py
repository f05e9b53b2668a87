import av
import cv2
import numpy as np
import pytest

from torchmes.io.memory import MemoryFrames
from torchmes.io.sources import open_source

from tests.io.clips import SIZE, encode, moving_picture

LOSSLESS = {"qp": "0"}
SKIN = np.array([200, 140, 110])


def first_picture(path):
    return next(open_source(path).frames()).picture


def plain(colour):
    return lambda index: np.full((64, 96, 3), colour, np.uint8)


def check_parts(picture, *, levels=0):
    """Windows and single pixels, against NumPy's padding of the whole picture."""
    random, pad = np.random.default_rng(0), 200
    padded = np.pad(picture.rgb(), ((pad, pad), (pad, pad), (0, 0)), "edge").astype(float)
    for _ in range(25):
        left, top = random.integers(-50, 110, 2).tolist()
        shrink, columns, rows = random.integers(1, [4, 25, 25]).tolist()
        part = padded[pad + top :, pad + left :][: rows * shrink, : columns * shrink]
        expected = part.reshape(rows, shrink, columns, shrink, 3).mean((1, 3))
        given = picture.rgb_window(left, top, columns * shrink, rows * shrink, shrink)
        assert given.shape == expected.shape and np.abs(given - expected).max() <= 0.51 + levels
    x, y = random.integers(-10, 110, (2, 7, 9))
    given = picture.rgb_at(x, y)
    assert given.shape == (7, 9, 3) and np.abs(given - padded[pad + y, pad + x]).mean() < 2 + levels


@pytest.mark.parametrize("mirrored", [False, True])
@pytest.mark.parametrize("degrees", [0, 90, 180, 270])
def test_all_eight_orientations(tmp_path, degrees, mirrored):
    def tag(stream):
        stream.set_display_rotation(degrees, hflip=mirrored)

    stored = first_picture(encode(tmp_path / "a.mp4", stamps=range(3), options=LOSSLESS))
    shown = first_picture(encode(tmp_path / "b.mp4", stamps=range(3), options=LOSSLESS, prepare=tag))
    for kind in ("rgb", "grey"):
        turned = np.rot90(getattr(stored, kind)(), degrees // 90)
        assert np.array_equal(getattr(shown, kind)(), np.fliplr(turned) if mirrored else turned)
    check_parts(shown)


def test_a_real_mirrored_selfie(data):
    selfie = first_picture(data / "awkward/containers/selfie_mirrored.mp4").grey().astype(int)
    smile = first_picture(data / "video/smile.mp4").grey()
    assert min(np.abs(selfie - smile).mean(), np.abs(selfie - np.fliplr(smile)).mean()) < 3


@pytest.mark.parametrize(
    "layout",
    ["yuv420p", "yuv422p", "yuv444p", "yuv420p10le", "yuv422p12le", "yuv444p16le", "yuv410p", "gbrp10le", "bgr0"],
)
def test_layouts_and_bit_depths(tmp_path, layout):
    picture = first_picture(encode(tmp_path / "a.mkv", codec="ffv1", layout=layout, stamps=range(2)))
    original = moving_picture(0)
    assert np.abs(picture.rgb().astype(int) - original).mean() < 7
    assert np.corrcoef(picture.grey().ravel(), cv2.cvtColor(original, cv2.COLOR_RGB2GRAY).ravel())[0, 1] > 0.999
    assert abs(picture.grey().mean() - original.mean()) < 6
    check_parts(picture, levels=0 if layout in ("yuv420p", "yuv422p", "yuv444p") else 2)


@pytest.mark.parametrize("layout", ["yuv420p", "gray"])
@pytest.mark.parametrize("matrix", [1, 3, *range(4, 15)])
def test_every_colour_matrix_is_read(tmp_path, layout, matrix):
    def tag(stream):
        stream.codec_context.colorspace = matrix

    path = encode(tmp_path / "a.mp4", layout=layout, stamps=range(2), picture=plain(120), prepare=tag)
    picture = first_picture(path)
    assert np.abs(picture.rgb().astype(int) - 120).max() < 5 and abs(picture.grey().mean() - 120) < 5


def test_ycgco_gives_the_colours_that_were_coded(tmp_path):
    red, green, blue = SKIN
    coded = [(red + 2 * green + blue) / 4, (2 * green - red - blue) / 4 + 128, (red - blue) / 2 + 128]
    with av.open(tmp_path / "a.mp4", "w") as container:
        stream = container.add_stream("libx264", 30, LOSSLESS, width=96, height=64, pix_fmt="yuv444p")
        stream.codec_context.colorspace, stream.codec_context.color_range = 8, 2
        planes = np.round(coded).astype(np.uint8)[:, None, None] * np.ones((64, 96), np.uint8)
        for _ in range(2):
            container.mux(stream.encode(av.VideoFrame.from_ndarray(planes, "yuv444p")))
        container.mux(stream.encode())
    picture = first_picture(tmp_path / "a.mp4")
    assert np.abs(picture.rgb() - SKIN).max() <= 2
    check_parts(picture)


def joined(folder, sizes, aspects=(1, 1)):
    """Two recordings of a white square on grey, one after the other, each with its own size and pixel shape."""
    content = b""
    for number, ((width, height), aspect) in enumerate(zip(sizes, aspects, strict=True)):
        picture, half = np.full((height, width, 3), 90, np.uint8), height // 8
        picture[height // 2 - half : height // 2 + half, width // 2 - half // aspect : width // 2 + half // aspect] = (
            255
        )
        options = {"x264-params": f"sar={aspect}/1"}
        path = folder / f"{number}.ts"
        content += encode(
            path, size=(width, height), picture=lambda _, shown=picture: shown, options=options
        ).read_bytes()
    (folder / "joined.ts").write_bytes(content)
    return open_source(folder / "joined.ts")


@pytest.mark.parametrize(
    ("size", "aspect"), [((48, 64), 1), ((128, 192), 1), ((192, 64), 1), ((192, 128), 1), ((48, 64), 2)]
)
def test_a_picture_that_changes_shape_is_not_stretched(tmp_path, size, aspect):
    source = joined(tmp_path, [SIZE, size], (1, aspect))
    pictures = [frame.picture for frame in source.frames()]
    assert len(pictures) == 80 and len({picture.grey().shape for picture in pictures}) == 1
    for picture in pictures:
        rows, columns = np.nonzero(picture.grey() > 170)
        assert np.ptp(rows) == pytest.approx(np.ptp(columns), abs=1)
        assert np.array_equal(picture.rgb()[..., 1] > 200, picture.grey() > 188)
    check_parts(pictures[-1], levels=2)


def test_pixels_that_are_not_square(tmp_path):
    picture = first_picture(encode(tmp_path / "a.mp4", stamps=range(2), options={"x264-params": "sar=4/3"}))
    assert picture.grey().shape == (64, 128)
    check_parts(picture, levels=3)


def test_parts_of_images_and_of_frames_in_memory(tmp_path):
    for number in (1, 2):
        cv2.imwrite(str(tmp_path / f"{number}.png"), moving_picture(number))
    for source in (open_source(tmp_path, fps=30), MemoryFrames([moving_picture(0)] * 2, fps=30, name="a")):
        check_parts(next(source.frames()).picture)
