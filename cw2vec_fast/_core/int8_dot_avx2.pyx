include "int8_dot.pxi"
include "int8_updates.pxi"
