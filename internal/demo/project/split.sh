#!/usr/bin/env bash
# split.sh AMOUNT PEOPLE prints each person's share of a bill.
set -e
source "$(dirname "$0")/money.sh"

total=$(to_cents "$1")
shares=()
for ((i = 0; i < $2; i++)); do
	# The first few pay the odd cents.
	shares+=("$(to_dollars $((total / $2 + (i < total % $2))))")
done
echo "${shares[@]}"
