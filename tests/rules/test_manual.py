from tests.support.rules_page import PAGE, page


def test_the_rules_page_is_current():
    assert PAGE.read_text() == page(), "run `make docs`"
