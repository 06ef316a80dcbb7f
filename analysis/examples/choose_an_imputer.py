"""Which imputer, and how sure is that? Usage: python choose_an_imputer.py [outputs/demo/cube.nc]"""

import sys

import fairmiss_analysis as fa

GAP = "statistical_parity_difference"
cube = fa.open_cube(sys.argv[1] if len(sys.argv) > 1 else "outputs/demo")
part = cube.isel(dataset=0, model=0).sel(test="amputed")

ranks = fa.ranking(part, GAP).pivot(index="mechanism", columns="imputer", values="rank")
print("Rank by the size of the gap. All with rank 1 are tied for best.", ranks, sep="\n")

both = fa.tradeoff(part, GAP, "accuracy", over=("mechanism", "rate"))
print("\nOver all mechanisms", both[["imputer", "gap", "score", "frontier", "dominated_by"]].round(3), sep="\n")

needed = fa.seeds_needed(part, GAP, mcse=0.005)["estimate"].max()
print(f"\nFor a Monte Carlo error of 0.005 in every change, run about {needed:.0f} seeds.")
