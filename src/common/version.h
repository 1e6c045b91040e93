#ifndef GK_COMMON_VERSION_H
#define GK_COMMON_VERSION_H

#define GK_VERSION "0.1.0"

#endif
