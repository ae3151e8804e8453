#!/bin/bash
# Fails unless the toolkit is there already.
mkdir "${4#*=}/ascend-toolkit/latest/opp/built-in"
