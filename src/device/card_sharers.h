// Which ranks of an MPI job compete for the same cards.
#ifndef GK_DEVICE_CARD_SHARERS_H
#define GK_DEVICE_CARD_SHARERS_H

#include "device/device.h"

// Fills in the request's sharers, without starting CUDA. Every rank must call it.
void gk_find_card_sharers(gk_device_request *request);

#endif
