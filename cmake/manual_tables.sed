# lowdown spreads a table's columns apart and leaves their text narrow. This gives the spare width
# to the last column, and sets the text ragged.
/^\.TS$/,/^T{$/ {
  s/ expand allbox;$/ allbox;/
  /^[lrc][lrcb ]*\.\?$/ s/l\(b\?\.\?\)$/lx\1/
}
/^\.TS$/ i .na
/^\.TE$/ a .ad\n.sp
