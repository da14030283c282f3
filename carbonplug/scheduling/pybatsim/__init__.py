"""Anyone's pybatsim scheduler in our process, and our policies as pybatsim schedulers."""
