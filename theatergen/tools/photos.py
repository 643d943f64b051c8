"""Photos as phones and cameras save them, read as plain sRGB pixels with nothing else attached."""

import io
import warnings
from contextlib import suppress
from pathlib import Path

from PIL import Image, ImageCms, ImageOps, UnidentifiedImageError

from theatergen.errors import InputError

Photo = str | Path | Image.Image
MAX_BYTES, MAX_PIXELS = 30 * 2**20, 50 * 2**20  # a "50 megapixel" sensor has a few more than 50 million
SIDE, SMALLEST = 1536, 32
NEUTRAL = (221, 227, 232)
FORMATS = ("JPEG", "PNG", "WEBP", "HEIF", "AVIF", "TIFF", "GIF", "BMP")


def read_photo(photo: Photo) -> Image.Image:
    """Upright, and at most SIDE long. Its location and all other metadata are left behind."""
    from pillow_heif import register_heif_opener

    register_heif_opener()
    try:
        if isinstance(photo, Image.Image):
            return _plain(_within_limits(photo).copy())
        if (size := Path(photo).expanduser().stat().st_size) > MAX_BYTES:
            raise ValueError(f"it has {size / 2**20:.0f} MB, and the limit is {MAX_BYTES // 2**20} MB")
        with warnings.catch_warnings(action="ignore"), Image.open(Path(photo).expanduser(), formats=FORMATS) as image:
            return _plain(_within_limits(image))
    except UnidentifiedImageError:
        cause = f"it is damaged, or is not one of {', '.join(FORMATS)}"
    except Image.DecompressionBombError:
        cause = f"it has more than the limit of {MAX_PIXELS // 2**20} megapixels"
    except (OSError, ValueError, SyntaxError, EOFError, RuntimeError) as error:  # each decoder has its own
        cause = getattr(error, "strerror", None) or str(error).strip().rstrip(".")
    raise InputError(f"Cannot use {called(photo)}: {cause}.")


def called(photo: Photo) -> str:
    return "the photo" if isinstance(photo, Image.Image) else str(photo)


def _within_limits(image: Image.Image) -> Image.Image:
    if (pixels := image.width * image.height) > MAX_PIXELS:
        raise ValueError(f"it has {pixels / 2**20:.0f} megapixels, and the limit is {MAX_PIXELS // 2**20}")
    if min(image.size) < max(SMALLEST, max(image.size) * SMALLEST / SIDE):
        raise ValueError(f"at {image.width} by {image.height} pixels, it is too small or narrow to show anyone")
    return image


def _plain(image: Image.Image) -> Image.Image:
    image.draft(None, (SIDE, SIDE))
    ImageOps.exif_transpose(image, in_place=True)
    profile = image.info.get("icc_profile")
    if image.mode.startswith("I"):  # 16-bit grey, which a conversion would clip to white
        image = image.convert("I").point(lambda level: level / 256).convert("L")
    if image.mode not in ("RGB", "CMYK") or image.has_transparency_data:
        image = image.convert("RGBA")
    image.thumbnail((SIDE, SIDE), Image.Resampling.LANCZOS)
    colours = image.convert("CMYK" if image.mode == "CMYK" else "RGB")
    with suppress(OSError, ImageCms.PyCMSError):  # a damaged profile, or one for grey
        if profile:
            srgb = ImageCms.createProfile("sRGB")
            colours = ImageCms.profileToProfile(colours, io.BytesIO(profile), srgb, outputMode="RGB") or colours
    plain = Image.new("RGB", image.size, NEUTRAL)
    plain.paste(colours, mask=image if image.mode == "RGBA" else None)
    return plain
