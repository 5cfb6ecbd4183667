/*
 * All that the library knows of a replay. A trader that is in none has no replay_part, and calls nothing here. In one,
 * the replay also limits what the strategy is given, through the trader's `allowed`.
 */
#pragma once

#include "trade/wire/client.h"

typedef struct replay_part replay_part;

/* Sets the trader's `replay`. */
int replay_open(tw_trader *trader, const char *url);
/* Once the trader has its account. */
int replay_connect(tw_trader *trader);
/* Takes the trader out of the replay, if it is in one, and lifts the limits. */
void replay_leave(tw_trader *trader);

/* Call it when there is no event to deliver. Returns whether it did anything. */
bool replay_poll(tw_trader *trader);
/* Whether the replay waits for something that the next replay_poll would send. */
bool replay_must_speak(tw_trader *trader);
/* Returns whether it also waits for the trader's feed to come up. */
bool replay_prepare_wait(tw_trader *trader);

void replay_note_order(tw_trader *trader, const request_frame *request);
void replay_note_report(tw_trader *trader, const tw_report *report);
/* Until the next replay_prepare_wait. */
void replay_stop_watching(tw_trader *trader);
