"""The Matplotlib figure that everything is drawn on."""

import io

from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

from eigenspec.plot import WIDTH


class NotebookFigure(Figure):
    """It shows in Jupyter without pyplot, whose global state would keep every figure alive."""

    @classmethod
    def blank(cls) -> NotebookFigure:
        figure = cls(figsize=(WIDTH, 4.2), layout="constrained")
        FigureCanvasAgg(figure)
        return figure

    def _repr_png_(self) -> bytes:
        image = io.BytesIO()
        self.savefig(image, format="png", dpi=110)
        return image.getvalue()
