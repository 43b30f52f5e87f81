# Reads "+ ID" and "- ID" until tutti is gone, then ends the groups still listed.
# At a "." it dozes until descriptor 3 has a line, or closes as tutti dies.
trap '' HUP INT TERM
live=' '
while read -r sign id; do
	if [ "$sign" = . ]; then
		read -r _ <&3
		continue
	fi
	case $live in *" $id "*) live="${live%%" $id "*} ${live#*" $id "}" ;; esac
	[ "$sign" = + ] && live="$live$id "
done
for id in $live; do kill -s TERM -- "-$id"; done
# timeout(1) and its like leave the group but not the session.
for id in $live; do command -p pkill -s "$id"; done
for second in 1 2 3 4 5; do
	[ "$live" = ' ' ] && exit
	command -p sleep 1
	# Drop groups that are gone: their ids may be given out again.
	left=' '
	for id in $live; do kill -s 0 -- "-$id" && left="$left$id "; done
	live=$left
done
for id in $live; do kill -s KILL -- "-$id"; done
