"""Figures and the HTML report, for one run or for several over one horizon."""
