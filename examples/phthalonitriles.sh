#!/bin/sh
# Which spacers and substituents give phthalonitriles with low melting points?
# Arguments go to `fetch`, such as --mirror FOLDER.
set -e
polyscout fetch melting-points "$@"
polyscout train melting_point
polyscout enumerate phthalonitrile -o phthalonitriles.csv
polyscout screen melting_point phthalonitriles.csv --minimize --top 100 -o hits.csv
polyscout genes melting_point phthalonitriles.csv --minimize
