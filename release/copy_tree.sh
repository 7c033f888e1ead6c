# Sourced by install.sh. It defines how a staged installation goes into a user's prefix.

# copy_tree STAGE PREFIX
# Any directory of the prefix may be a symbolic link, and stays one. Nothing is changed unless every
# directory can be written.
copy_tree() {
  local stage=$1 prefix=$2 directory existing
  # The command finds lib and share beside the real directory that it lies in. If bin leads
  # elsewhere, the command goes into libexec, and bin gets a link to it.
  local real
  real="$(realpath -m -- "$prefix")"
  if [[ "$(realpath -m -- "$prefix/bin/..")" != "$real" ]]; then
    mkdir "$stage/libexec"
    mv "$stage/bin/nbits" "$stage/libexec"
    ln -s "$real/libexec/nbits" "$stage/bin/nbits"
  fi

  while IFS= read -r -d '' directory; do
    existing="$prefix/$directory"
    while [[ ! -e "$existing" && ! -L "$existing" ]]; do existing="$(dirname "$existing")"; done
    if [[ ! -d "$existing" || ! -w "$existing" ]]; then
      echo "cannot install into $existing, expected a directory that you may write to" >&2
      return 2
    fi
  done < <(find "$stage" -type d -printf '%P\0')

  # The cases and libraries of another release must not stay among ours.
  mkdir -p "$prefix"
  rm -rf "$prefix/lib/nbits" "$prefix/share/nbits"
  tar -C "$stage" -c $(ls "$stage") |
    tar -C "$prefix" -x --keep-directory-symlink --no-overwrite-dir --no-same-owner
}
