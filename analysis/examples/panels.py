"""A figure across two columns, with a panel for each imputer. Usage: python panels.py [outputs/demo/cube.nc]"""

import sys

from matplotlib.figure import Figure

import fairmiss_analysis as fa

part = fa.open_cube(sys.argv[1] if len(sys.argv) > 1 else "outputs/demo").isel(dataset=0, model=0)
imputers = part["imputer"].values

with fa.paper_style():
    figure = Figure(figsize=(6.9, 2.5), layout="constrained")
    for ax, imputer in zip(figure.subplots(1, len(imputers), sharey=True, squeeze=False)[0], imputers, strict=True):
        fa.plot_curves(part.sel(imputer=imputer), "statistical_parity_difference", ax=ax)
        ax.get_legend().remove()
        ax.set_title(f"imputer: {imputer}", parse_math=False)
        ax.label_outer()
    figure.legend(*ax.get_legend_handles_labels(), loc="outside upper center", ncols=6)
    figure.savefig("curves.pdf")
    figure.savefig("curves.png", dpi=200)
