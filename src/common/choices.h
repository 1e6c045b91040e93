// Choices that the command line makes and the algorithms act on.
#ifndef GK_COMMON_CHOICES_H
#define GK_COMMON_CHOICES_H

#include <stdbool.h>
#include <stddef.h>

typedef enum { GK_SCALE_NONE, GK_SCALE_STANDARD, GK_SCALE_MINMAX } gk_scale;

typedef enum { GK_DEVICE_AUTO, GK_DEVICE_CPU, GK_DEVICE_GPU } gk_device_kind;

typedef struct {
    gk_device_kind kind;
    bool is_numbered; // whether `ordinal` was given; if not, ranks take the cards in turn
    int ordinal;
    size_t memory;          // the most to allocate on the card; 0 for all that is free
    size_t other_sharers;   // ranks that are offered the same cards
    size_t earlier_sharers; // those of them with lower numbers
} gk_device_request;

#endif
