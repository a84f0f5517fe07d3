# Builds the book. mdBook only logs a broken include, so anything above INFO is a failure here.
source .ci/tools.sh
mdbook=$(from_conda mdbook mdbook=0.5.2)/bin/mdbook

log=$("$mdbook" build book 2>&1) || { echo "$log"; exit 1; }
echo "$log"
! grep --quiet --word-regexp --extended-regexp 'WARN|ERROR' <<<"$log"
