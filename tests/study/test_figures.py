from xml.etree import ElementTree

from nesydrop.study.figures import inline_svg, panels


def draw(label):
    (axes,) = panels("A title")
    axes.plot([0, 1], label=label)
    axes.legend()
    return inline_svg(axes, label)


def test_labels_stay_text():
    label = '<script>"a" & b</script>'
    svg = ElementTree.fromstring(str(draw(label)))
    assert svg.get("aria-label") == label
    assert label in svg.itertext()


def test_the_same_chart_gives_the_same_markup_and_styles_nothing_else_on_the_page():
    assert draw("risk") == draw("risk")
    assert "<style" not in draw("risk")
