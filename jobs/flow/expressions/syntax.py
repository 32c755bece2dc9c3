"""Jinja's own parser, made to keep decimals exact and to stop at a size."""

from collections.abc import Iterable, Iterator
from typing import Any

from jinja2 import Environment, TemplateSyntaxError, nodes
from jinja2.lexer import Lexer, Token, TokenStream
from jinja2.parser import Parser

from jobs.flow.expressions.arithmetic import DIGITS
from jobs.flow.expressions.faults import BadExpression
from jobs.flow.reading import read_decimal, well_formed

# Room for a designed HTML email, and for more code than anyone could read.
MAX_LENGTH = 200_000
MAX_TOKENS = 20_000
# The parser takes some fifteen Python frames for each bracket.
MAX_BRACKETS = 30

TOO_NESTED = "The expression is nested or chained too deeply. Split it up with `set`."

_OTHER_BLOCKS = "autoescape block call extends filter from import include macro print with"
_ENVIRONMENT = Environment()
# Jinja writes every line break alike, so a template typed with CRLF needs its own lexer.
_LF = Lexer(Environment(keep_trailing_newline=True))
_CRLF = Lexer(Environment(keep_trailing_newline=True, newline_sequence="\r\n"))


class _Parser(Parser):
    def parse_statement(self) -> nodes.Node | list[nodes.Node]:
        word = self.stream.current.value
        if word in _OTHER_BLOCKS.split():
            self.fail(f"{{% {word} %}} is not available; the blocks are if, for and set")
        return super().parse_statement()


def parse(source: str, *, bare: bool) -> nodes.Node:
    if len(source) > MAX_LENGTH:
        raise BadExpression(f"The expression is longer than {MAX_LENGTH:,} characters.")
    try:
        parser = _Parser(_ENVIRONMENT, "")
        tokens = _tokens(well_formed(source), "variable" if bare else None)
        parser.stream = TokenStream(tokens, None, None)
        if not bare:
            return parser.parse()
        tree = parser.parse_expression()
        if not parser.stream.eos:
            parser.fail(f"unexpected {parser.stream.current.value!r}")
        return tree
    except TemplateSyntaxError as error:
        where = f" on its line {error.lineno}" if "\n" in source.strip() else ""
        message = str(error.message).rstrip(".").replace("end of print statement", "}}")
        raise BadExpression(f"Syntax error{where}: {message}.{_advice(message)}") from None
    except RecursionError:
        raise BadExpression(TOO_NESTED) from None
    except ValueError as error:  # a number of absurd size
        raise BadExpression(str(error)) from None


def _advice(message: str) -> str:
    if "'='" in message:
        return " To compare, write ==."
    if "char '&'" in message or "char '!'" in message or "got '|'" in message:
        return " Conditions are joined with `and`, `or` and `not`."
    return ""


def _tokens(source: str, state: str | None) -> Iterator[Token]:
    lexer = _CRLF if "\r\n" in source else _LF
    raw = _hide_floats(lexer.tokeniter(source, None, None, state))
    brackets = 0
    for count, token in enumerate(lexer.wrap(raw)):
        brackets += token.type in ("lparen", "lbracket", "lbrace")
        brackets -= token.type in ("rparen", "rbracket", "rbrace")
        if brackets > MAX_BRACKETS:
            raise BadExpression(TOO_NESTED)
        if count > MAX_TOKENS:
            raise BadExpression(f"The expression has more than {MAX_TOKENS:,} words and signs.")
        if token.type == "decimal":
            number: Any = read_decimal(token.value)
            yield Token(token.lineno, "float", number)
        elif token.type == "string":
            yield token._replace(value=well_formed(token.value))
        else:
            yield token


def _hide_floats(raw: Iterable[tuple[int, str, str]]) -> Iterator[tuple[int, str, str]]:
    """Under a name that the lexer does not know, their digits pass through untouched."""
    for line, kind, text in raw:
        if kind == "integer" and len(text) > DIGITS:
            raise BadExpression(f"A number in the expression has more than {DIGITS:,} digits.")
        yield line, "decimal" if kind == "float" else kind, text
