from PIL import Image, ImageDraw

from theatergen import Book, Box, Entry
from theatergen.renderers.composite import compose, cut_out

RED, BLUE = (255, 0, 0), (0, 0, 255)


def composed(entries, sizes):
    cutouts = [Image.new("RGBA", size, colour) for size, colour in zip(sizes, (RED, BLUE), strict=False)]
    return compose(Book(characters=entries), cutouts, Image.new("RGB", (256, 256)))


def test_a_cutout_keeps_its_shape_and_stands_on_the_floor_of_its_scaled_box():
    composite = composed([Entry(id=1, prompt="a pen", box=(100, 40, 200, 200))], [(40, 10)])
    assert composite.mask.getbbox() == (50, 95, 150, 120)


def test_lower_feet_are_nearer():
    near, far = Entry(id=1, prompt="a", box=(0, 60, 200, 200)), Entry(id=2, prompt="b", box=(0, 0, 200, 200))
    composite = composed([near, far], [(9, 9)] * 2)
    assert composite.image.getpixel((50, 60)) == RED
    assert [composite.parts[place].getpixel((50, 60)) for place in (0, 1)] == [255, 0]


def test_what_is_held_is_in_front_of_its_bearer():
    held = Entry(id=1, prompt="a", box=(50, 50, 60, 60), over=(2,))
    composite = composed([held, Entry(id=2, prompt="b", box=(0, 0, 200, 200))], [(9, 9)] * 2)
    assert composite.image.getpixel((40, 40)) == RED


def test_a_pale_character_that_the_mask_missed_is_still_cut_out():
    take, box = Image.new("RGB", (128, 128), (220, 228, 234)), Box(30, 50, 70, 40)
    take.paste((245, 240, 230), box.corners)
    speck = Image.new("L", take.size)
    speck.paste(255, (24, 44, 36, 54))
    assert cut_out(take, speck, box).width >= 66


def test_without_a_mask_a_slightly_uneven_backdrop_is_still_cut_away():
    take, box = Image.linear_gradient("L").point(lambda level: 218 + level // 26).convert("RGB"), Box(60, 60, 120, 120)
    ImageDraw.Draw(take).ellipse(box.corners, RED)
    cutout = cut_out(take, Image.new("L", take.size), box)
    assert (cutout.getpixel((5, 5))[3], cutout.getpixel((60, 60))) == (0, (*RED, 255))
