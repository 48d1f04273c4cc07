import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from apiary_hooks.errors import ConfigError
from apiary_hooks.formats.jsonc import JsonDocument

values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.sampled_from(["", "a // b", "/* é */", '"}']),
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.text("ab/", max_size=2), inner, max_size=3)
    ),
    max_leaves=8,
)
GAPS = ["", "", " ", "\n", "\n\t", "\n\n  ", " // note, ]\n", "/* } */", "/* // */ ", "\n  // //\n"]


@st.composite
def documents(draw):
    """Data, and one of the ways in which a person might have written it."""
    newline = draw(st.sampled_from(["\n", "\r\n"]))

    def gap():
        return draw(st.sampled_from(GAPS)).replace("\n", newline)

    def write(value):
        if isinstance(value, dict):
            items = [f"{json.dumps(k)}{gap()}:{gap()}{write(v)}" for k, v in value.items()]
        elif isinstance(value, list):
            items = [write(item) for item in value]
        else:
            return json.dumps(value)
        body = ",".join(gap() + item + gap() for item in items)
        body += draw(st.sampled_from(["", ","])) if items else ""
        return ("{%s}" if isinstance(value, dict) else "[%s]") % (body + gap())

    data = {
        "list": draw(st.lists(values, max_size=3)),
        "object": draw(st.sampled_from([{}, {"a": 1}])),
    }
    return data, draw(st.sampled_from(["", "\ufeff"])) + gap() + write(data) + gap()


@given(documents(), values)
def test_removing_what_was_appended_gives_the_original_text(written, value):
    data, text = written
    document = JsonDocument(text)
    assert document.data == data

    document.append(("list",), value)
    document.append(("object",), value, key="new")
    document.append((), value, key="top")
    assert document.data == {
        "list": [*data["list"], value],
        "object": data["object"] | {"new": value},
        "top": value,
    }

    for path in (("object", "new"), ("top",), ("list", len(data["list"]))):
        document.remove(path)
    assert document.text == text


@given(documents(), st.integers(0, 2), values)
def test_any_element_can_be_replaced_or_removed(written, index, value):
    data, text = written
    document = JsonDocument(text)
    if index < len(data["list"]):
        document.replace(("list", index), value)
        assert document.get(("list", index)) == value
        document.remove(("list", index))
        del data["list"][index]
    document.remove(("object",))
    assert document.data == {"list": data["list"]}


@pytest.mark.parametrize(
    "text",
    ["{", '{"a" 1}', '{"a": 1 "b": 2}', "{a: 1}", "[,]", "{} x", "{} /*", "[" * 5000],
    ids=len,
)
def test_an_error_gives_its_place(text):
    with pytest.raises(ConfigError, match=r"line 1, column \d+"):
        JsonDocument(text)
