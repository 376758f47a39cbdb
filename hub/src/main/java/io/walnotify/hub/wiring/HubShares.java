package io.walnotify.hub.wiring;

import io.walnotify.hub.SharedMemory;
import io.walnotify.hub.fanout.FanOutLimits;
import io.walnotify.hub.source.ExtraStreams;

/**
 * What a hub has of the things that a gateway's hubs share.
 *
 * @param history the heap that its history may take
 * @param stream its claim to a slot
 */
public record HubShares(FanOutLimits limits, SharedMemory.Share history, ExtraStreams.Claim stream) {}
