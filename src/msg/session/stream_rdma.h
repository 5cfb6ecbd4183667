/* A stream link's short ways for a lone message on RDMA: by SEND or by WRITE, and in the clear or sealed. */
#pragma once

#include "msg/rdma/rc.h"
#include "msg/session/stream.h"

/* As link_ops'. */
int stream_recv_sent(tw_link *link, tw_msg *msg);
int stream_recv_sent_sealed(tw_link *link, tw_msg *msg);
int stream_recv_written(tw_link *link, tw_msg *msg);
int stream_recv_written_sealed(tw_link *link, tw_msg *msg);
int stream_send_sent(tw_link *link, const void *data, size_t len, unsigned flags);
int stream_send_sent_sealed(tw_link *link, const void *data, size_t len, unsigned flags);
int stream_send_written(tw_link *link, const void *data, size_t len, unsigned flags);
int stream_send_written_sealed(tw_link *link, const void *data, size_t len, unsigned flags);

/* For a session with no output. Gives false if the message has to go as a frame. */
bool stream_send_lone(stream *self, const void *data, size_t len);
