// Choices that the command line makes and the algorithms act on.
#ifndef GK_COMMON_CHOICES_H
#define GK_COMMON_CHOICES_H

typedef enum { GK_SCALE_NONE, GK_SCALE_STANDARD, GK_SCALE_MINMAX } gk_scale;

typedef enum { GK_DEVICE_AUTO, GK_DEVICE_CPU, GK_DEVICE_GPU } gk_device_kind;

typedef struct {
    gk_device_kind kind;
    int ordinal; // of the card
} gk_device_request;

#endif
