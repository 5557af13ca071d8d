/* json-c, with cleanups for AUTO(). */
#pragma once

#include <json-c/json.h>

#include "base/cleanup.h"

DEFINE_POINTER_CLEANUP(struct json_object *, json_object_put)
DEFINE_POINTER_CLEANUP(struct json_tokener *, json_tokener_free)
