"""From runs to the tables and figures of a paper. `report.py` calls the other modules in turn."""
