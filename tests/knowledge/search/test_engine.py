from hypothesis import given
from hypothesis import strategies as st

from apiary_hooks.knowledge.search import chunks, terms
from apiary_hooks.knowledge.search.engine import Engine, Filter, IndexEntry

MAY_8 = 1683547200


def found(tmp_path, texts, query, **only):
    if not (tmp_path / "chunks").exists():
        entries = (x if isinstance(x, IndexEntry) else IndexEntry(id=x, text=x) for x in texts)
        Engine.at(str(tmp_path), create=True).write(entries)
    return [match.id for match in Engine.at(str(tmp_path)).search(query, 5, Filter(**only))]


@given(st.lists(st.one_of(st.text(), st.sampled_from(["word " * 70, "字" * 150, "x" * 500]))))
def test_chunks_are_original_text_at_their_offsets_and_leave_out_no_word(pieces):
    text = " ".join(pieces)
    covered = set()
    for chunk in chunks.of(text):
        assert text[chunk.start :].startswith(chunk.text)
        assert text.encode()[chunk.first_byte :].startswith(chunk.text.encode())
        assert len(chunk.text.split()) <= chunks.WORDS
        covered.update(range(chunk.start, chunk.start + len(chunk.text)))
    assert all(character.isspace() or at in covered for at, character in enumerate(text))


@given(st.text())
def test_terms_hold_no_space_and_no_mark_of_a_date(text):
    assert not any(" " in term or "@" in term or not term for term in terms.of_text(text))


def test_m4_stems_scripts_stop_words_and_syntax(tmp_path):
    texts = [
        "We deployed it",
        "Миграции запускаются вручную",
        "ห้ามแก้ไขไฟล์นี้",
        "parseHTTPHeader",
        "café",
    ]
    queries = ["deploy", "МИГРАЦИЯ", "แก้ไข", "http header", "CAFE"]
    assert [found(tmp_path, texts, query) for query in queries] == [[text] for text in texts]
    assert found(tmp_path, texts, "it and the") == found(tmp_path, texts, 'a" OR (b:*') == []


def test_m5_a_filter_finds_one_document_in_50000_that_ranks_low(tmp_path):
    needle = IndexEntry(id="needle", text="deploy " + "other " * 50, labels=["rare"])
    entries = [*(IndexEntry(id=str(n), text="deploy deploy") for n in range(49_999)), needle]
    assert "needle" not in found(tmp_path, entries, "deploy")
    assert found(tmp_path, entries, "deploy", labels=[["rare"]]) == ["needle"]


def test_a_date_is_found_by_a_date_and_not_by_a_number(tmp_path):
    entries = [
        IndexEntry(id="dated", text="We met", created_at=MAY_8),
        IndexEntry(id="other", text="We met"),
    ]
    assert found(tmp_path, entries, "who met on 8th May 2023")[0] == "dated"
    assert found(tmp_path, entries, "port 8") == found(tmp_path, entries, "may") == []


def test_an_acronym_is_found_in_its_plural(tmp_path):
    assert found(tmp_path, ["Two PDFs", "One SKU"], "pdf") == ["Two PDFs"]
    assert found(tmp_path, [], "SKUs") == ["One SKU"]


@given(st.text("abAB12 _\u2019\u2014"))
def test_text_is_cut_alike_with_and_without_a_foreign_word(text):
    assert terms.of_text(f"{text} \u043c\u0438\u0440")[:-1] == terms.of_text(text)
