/* What a word of the command line names when there is no spec: a model file, a folder of them,
 * a Python function or a hub model. */
#ifndef BATCHSWEEP_SPEC_OPERAND_H
#define BATCHSWEEP_SPEC_OPERAND_H

#include "common/util/text.h"

enum operand_kind {
    OPERAND_OTHER, /* such as a spec */
    OPERAND_FILE,  /* .onnx or .ort, or a pattern of them */
    OPERAND_FOLDER,
    OPERAND_FUNCTION, /* file.py:function */
    OPERAND_IMPORT,   /* package.module:function, which is not a path */
    OPERAND_HUB,      /* OPERAND_HUB_PREFIX, then ORG/NAME or a folder */
};

#define OPERAND_HUB_PREFIX "hf:"

enum operand_kind operand_kind(const char *word);

/* Appends the model files in the folder and its sub-folders, in order of their names. Each path
 * starts with `folder`. Finding none is an error. */
bool operand_list_folder(const char *folder, struct strings *paths, struct error *error);

#endif
