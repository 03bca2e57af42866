from backscan.values.short_cache import cache_if_short


def test_only_short_values_are_kept():
    seen = []
    length = cache_if_short(8)(lambda text: seen.append(text) or len(text))
    texts = ["short", "short", "x" * 2000, "x" * 2000]
    assert list(map(length, texts)) == [5, 5, 2000, 2000]
    assert seen == texts[1:]
