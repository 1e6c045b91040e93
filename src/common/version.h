#ifndef GK_COMMON_VERSION_H
#define GK_COMMON_VERSION_H

#define GK_VERSION "0.2.0"

#endif
