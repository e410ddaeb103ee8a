# Writes NAME.c, which defines the bytes of FILES as the C string NAME.
set(bytes "")
foreach(file IN LISTS FILES)
  file(READ ${file} hex HEX)
  string(REGEX REPLACE "(..)" "'\\\\x\\1'," hex "${hex}")
  string(APPEND bytes "${hex}\n")
endforeach()
file(WRITE ${NAME}.c "const char ${NAME}[] = {\n${bytes}0};\n")
