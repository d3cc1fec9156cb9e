#!/usr/bin/env bash
set -e
cslc --arch=wse3 layout.csl --fabric-dims=9,3 --fabric-offsets=4,1 -o out --memcpy --channels=1
