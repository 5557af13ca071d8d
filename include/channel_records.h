/* The pipes and sockets that processes have open, with what is needed to pair their ends. */
#pragma once

#include "record.h"

enum end_kind {
    END_OF_PIPE, /* or of a socket pair */
    END_OF_CONNECTION,
    END_ACCEPTED, /* of a TCP socket, only `listener_key` tells that */
    END_LISTENING,
    END_OF_DATAGRAMS,
};

struct channel_record {
    struct record_header header;
    uint32_t fd;
    uint8_t kind; /* enum end_kind */
    uint8_t can_read, can_write;
    uint8_t bytes_sent;     /* 255 if it is more, or not known */
    uint64_t key, peer_key; /* the other end has this one's peer_key as its key */
    uint64_t listener_key;  /* the key that a listener on its port would have */
    /* The rest is only for TCP. */
    uint64_t bytes;        /* so far, both ways */
    uint64_t server_key;   /* that of a listener on the peer's port, if the peer is on this host */
    uint32_t silent_ticks; /* since data last passed */
    uint8_t is_unanswered; /* that was received, and not sent */
    uint8_t padding[3];
};
