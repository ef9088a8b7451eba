"""The keys of a spec that belong to no method."""

from __future__ import annotations

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, model_validator

from eigenspec.contract.options import Count, DataFile, FilePath, Label, Names, Options, one_or_more

# An id names a folder, so it has no dots or slashes. A count in the pattern is slow to compile.
ID_PATTERN = r"^\w[\w-]*$"

Format = Literal["svg", "png", "pdf"]


class Data(DataFile):
    correlation: FilePath | None = Field(
        None, description="A correlation matrix, in place of `path`."
    )
    covariance: FilePath | None = Field(
        None, description="A covariance matrix, in place of `path`."
    )
    rows: Count | None = Field(None, description="How many rows the matrix was computed from.")

    @model_validator(mode="after")
    def _one_source(self) -> Data:
        if bool(self.path) + bool(self.correlation) + bool(self.covariance) > 1:
            raise ValueError("give only one of `path`, `correlation` and `covariance`")
        if self.matrix_form and (self.rows or 0) < 3:
            raise ValueError("a matrix needs `rows`: how many it was computed from, at least 3")
        if self.rows and self.path:
            raise ValueError("`rows` goes with a matrix. To take some rows, use the `sample` step")
        return self

    @property
    def matrix_form(self) -> str | None:
        return "correlation" if self.correlation else "covariance" if self.covariance else None


class Output(Options):
    rows: Literal["csv", "parquet", "none"] | None = Field(
        None, description="The format of per-row tables. Default: csv, or GeoTIFF for a raster."
    )
    figures: Annotated[
        tuple[Format, ...],
        BeforeValidator(one_or_more, json_schema_input_type=Format | list[Format]),
    ] = Field(("svg",), description="The formats in which figures are saved.")


class Top(Options):
    title: str | None = Field(None, description="The report's heading. Default: the file's name.")
    seed: int = Field(0, ge=0, strict=True, description="Drives every random choice.")
    data: Data = Field(Data(), description="The table to analyse.")
    prepare: list[dict[str, Any]] = Field([], description="Steps, each feeding the next.")
    analyses: list[dict[str, Any]] = Field(
        min_length=1, description="Each reads the prepared data."
    )
    output: Output = Field(Output(), description="What is written.")


class StepKeys(Options):
    method: str = Field(description="The method or step to run.")
    id: str | None = Field(
        None,
        pattern=ID_PATTERN,
        max_length=64,
        description="Names its results folder. Default: the method's name.",
    )
    figures: Names | None = Field(
        None, description="Figures to draw: their names, `default`, `all` or `none`."
    )


class AnalysisKeys(StepKeys):
    input: str | None = Field(None, description="An earlier analysis whose scores join the rows.")
    by: Label | None = Field(None, description="One fit for each level of this column.")
    for_each: dict[str, Annotated[list[Any], Field(min_length=1)]] = Field(
        {}, description="One fit for each value of an option, as in `{response: [a, b]}`."
    )
