# The web page and the MCP Apps views. They are embedded as page/NAME.
file(GLOB_RECURSE PAGE_SOURCES CONFIGURE_DEPENDS web/src/*)
set(PAGE_FILES index.html page.js page.js.gz page.css page.css.gz icon.svg icon.svg.gz
  lineage.html timeline.html history.html)
list(TRANSFORM PAGE_FILES PREPEND ${PROJECT_BINARY_DIR}/page/)
add_custom_command(OUTPUT ${PAGE_FILES}
  COMMAND ${Python_EXECUTABLE} -B scripts/page.py ${PROJECT_BINARY_DIR}/page
  DEPENDS scripts/page.py web/package-lock.json web/tsconfig.json web/index.html web/icon.svg
    ${PAGE_SOURCES}
  WORKING_DIRECTORY ${PROJECT_SOURCE_DIR} COMMENT "Bundling the web page" VERBATIM)
