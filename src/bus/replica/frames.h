/* What members say to each other, over an ordered connection. The greeting in bus/peers.c carries the version. */
#pragma once

#include "bus/log/record.h"
#include "bus/replica/view.h"

typedef enum {
    FRAME_STATE = 1,  /* anyone to anyone: the heartbeat */
    FRAME_FOLLOW,     /* to the primary: send me the log */
    FRAME_APPEND,     /* from the primary */
    FRAME_ACK,        /* to the primary */
    FRAME_PIECE,      /* from the primary: part of a snapshot */
    FRAME_NEXT_PIECE, /* to the primary; only a head */
    FRAME_HANDOVER,   /* from the primary: take over; only a head */
    FRAME_RECORD,     /* from the primary: a short form of FRAME_APPEND */
    FRAME_KINDS,
} frame_kind;

enum { FRAME_LEADING = 1, FRAME_DISK_TROUBLE = 2, FRAME_FILLING = 4 };

typedef struct {
    uint16_t kind, flags;
    uint32_t epoch;
} frame_head;

typedef struct {
    frame_head head;
    uint64_t incarnation, sequence;
    uint32_t hears, refuses; /* a bit for each member: heard of late; its log is not a prefix of the sender's */
    view view;
    uint64_t archived;    /* the position up to which the sender's log is on its disk */
    uint64_t sync_wanted; /* from the primary: have it there up to here at once, and say so */
} state_frame;
ASSERT_SIZE(state_frame, 120);

typedef struct {
    frame_head head;
    uint64_t incarnation;
    log_mark from; /* the last record that the sender knows to be committed */
} follow_frame;
ASSERT_SIZE(follow_frame, 40);

/* Whole records follow, or none. */
typedef struct {
    frame_head head;
    uint64_t commit;
} append_frame;
ASSERT_SIZE(append_frame, 16);

/*
 * One record, when all before it are committed. It leaves out what the backup can work out, and what the CRC vouches
 * for anyway, so that with 32 bytes of data it crosses a shm link in one cache line. The data follows, unpadded.
 */
typedef struct {
    uint16_t kind, producer, type, version;
    uint32_t crc, number;
    int64_t time_ns;
} record_frame;
ASSERT_SIZE(record_frame, 24);

/*
 * Shorter still, when the backup was sent the record before, and that is under 4.29 s older. With 32 bytes of data and
 * a cipher's tag it is 64 bytes, which an mlx5 card delivers inside the completion.
 */
typedef struct {
    uint16_t kind; /* FRAME_BRIEF, with the record's version and type in the bits below */
    uint16_t producer;
    uint32_t crc, number, after_ns;
} brief_frame;
ASSERT_SIZE(brief_frame, 16);

enum { BRIEF_TYPE_BITS = 10, BRIEF_VERSIONS = 32, FRAME_BRIEF = BRIEF_VERSIONS << BRIEF_TYPE_BITS };
_Static_assert(BUS_TYPE_APP_MAX < 1 << BRIEF_TYPE_BITS, "a type fits a brief frame");

typedef struct {
    frame_head head;
    uint64_t position; /* up to here the sender holds the primary's log */
    uint64_t room;     /* and up to here it can take more */
    uint64_t sequence;
} ack_frame;
ASSERT_SIZE(ack_frame, 32);

/* Bytes of the snapshot's file follow. */
typedef struct {
    frame_head head;
    uint64_t offset, total;
    log_mark mark;
} piece_frame;
ASSERT_SIZE(piece_frame, 48);
