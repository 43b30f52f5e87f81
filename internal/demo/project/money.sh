# Amounts are kept as whole cents.

# to_cents 12.50 prints 1250.
to_cents() {
	local dollars=${1%.*} cents=${1#*.}
	echo $((dollars * 100 + cents))
}

# to_dollars 1250 prints 12.50.
to_dollars() {
	printf '%d.%02d\n' $(($1 / 100)) $(($1 % 100))
}
