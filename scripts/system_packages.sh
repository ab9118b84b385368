#!/bin/sh
# Installs those packages of requirements/debian-NAME.txt that are missing. Off Debian it does
# nothing, and the build names what it lacks.
set -eu
command -v dpkg-query >/dev/null || exit 0
missing=
# A line is a package, perhaps followed by a program that makes the package needless.
while read -r package program; do
    case "$package" in '' | '#'*) continue ;; esac
    [ -n "$program" ] && command -v "$program" >/dev/null && continue
    dpkg-query -W -f '${Status}' "$package" 2>/dev/null | grep -q 'ok installed' ||
        missing="$missing $package"
done <"$(dirname "$0")/../requirements/debian-$1.txt"
[ -n "$missing" ] || exit 0
echo "Installing:$missing" >&2
[ "$(id -u)" = 0 ] && sudo= || sudo=sudo
$sudo apt-get update -qq
# shellcheck disable=SC2086
$sudo env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends $missing >&2
