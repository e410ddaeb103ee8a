// For scripts/lint.sh. The page's scripts are plain browser scripts, which the build joins into one:
// each names what it takes from the others in a `global` comment, and what it gives in `exported`.

const js = require("@eslint/js");
const globals = require("globals");

// These files do not have those comments.
const undeclared = "coordinator/report/html/page/{base,decisions,fleet,main,models,plot,table}.js";

module.exports = [
  { ignores: ["build*/", ".deps/", undeclared] },
  {
    ...js.configs.recommended,
    files: ["**/*.js"],
    languageOptions: { sourceType: "script", globals: globals.browser },
  },
];
