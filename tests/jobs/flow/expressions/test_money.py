import pytest


@pytest.mark.parametrize(
    ("amount", "currency", "shown"),
    [
        *((150_000, code, "1,500") for code in "HUF IDR COP ALL LBP PKR AFN IRR MMK MGA".split()),
        (150_050, "HUF", "1,500.50"),
        (150_000, "IQD", "150"),
        (150_005, "IQD", "150.005"),
        (150_000, "KWD", "150.000"),
        (150_000, "CLF", "15.0000"),
        *((150_000, code, "150,000") for code in "JPY KRW ISK CLP VND XOF".split()),
        (150_000, "HRK", "1,500.00"),
    ],
)
def test_minor_units_are_those_of_iso_4217(value, amount, currency, shown):
    text = value(f"{amount} | money('{currency}', minor=true)")
    figure = text[next(place for place, each in enumerate(text) if each.isdigit()) :]
    # Whether whole forints are shown with decimals is the locale data's choice.
    assert figure in (shown, f"{shown}.00")


def test_no_part_of_an_amount_that_can_be_paid_is_rounded_away(value):
    assert value("[1500.499 | money('IDR'), 1500.5 | money('JPY')]") == ["IDR1,500.50", "¥1,501"]


def test_a_currency_whose_minor_unit_is_not_known_is_refused(failure):
    assert "Divide the amount" in failure("150000 | money('SLL', minor=true)").message
