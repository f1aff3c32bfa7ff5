from .page import (
    Curve as Curve,
    FigureTable as FigureTable,
    Report as Report,
    decimal as decimal,
    percent as percent,
    picture_address as picture_address,
    plot_address as plot_address,
    write_page as write_page,
)
