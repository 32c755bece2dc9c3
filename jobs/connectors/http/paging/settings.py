"""How a service pages its listing."""

from typing import Self

from pydantic import Field, model_validator

from jobs.flow.fields import Settings, Text


class Paging(Settings):
    items: Text = Field(
        "", description="Where a page has its list, such as `data`. By default, it is the list."
    )
    cursor: Text | None = Field(
        None,
        description="Where a page has the next one's cursor or URL, such as `meta.next`. "
        "By default, the Link header is followed.",
    )
    parameter: Text | None = Field(
        None, description="The name that the cursor is sent under, unless it is a URL."
    )
    page: Text | None = Field(
        None, description="Instead of a cursor, the name that a page's number is sent under."
    )
    first_page: int | None = Field(None, ge=0, description="The first page's number, if not 1.")
    offset: Text | None = Field(
        None, description="Instead of a cursor, the name that the count to skip is sent under."
    )
    max_pages: int = Field(100, ge=1, le=10_000, description="With more than this, the step fails.")

    @model_validator(mode="after")
    def _is_one_way(self) -> Self:
        if sum(map(bool, (self.cursor, self.page, self.offset))) > 1:
            raise ValueError("Give only one of 'cursor', 'page' and 'offset'.")
        if self.parameter and not self.cursor:
            raise ValueError("'parameter' needs 'cursor', which says where its value is found.")
        if self.first_page is not None and not self.page:
            raise ValueError("'first_page' needs 'page', the name that the number is sent under.")
        return self
