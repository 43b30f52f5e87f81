#!/usr/bin/env bash
failed=0
check() {
	got=$(bash split.sh "$1" "$2" 2>&1)
	if [[ $got == "$3" ]]; then
		echo "ok    $1 among $2"
	else
		echo "FAIL  $1 among $2: want $3, got $got"
		failed=1
	fi
}
check 30.00 3 "10.00 10.00 10.00"
check 10.00 3 "3.34 3.33 3.33"
check 20.08 2 "10.04 10.04"
check 0.09 3 "0.03 0.03 0.03"
exit $failed
