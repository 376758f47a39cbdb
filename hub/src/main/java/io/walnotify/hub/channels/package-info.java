/** Sets of channels: the {@link ChannelPattern}, an index of many, and the {@link Rules} on who may hear which. No I/O. */
@NullMarked
package io.walnotify.hub.channels;

import org.jspecify.annotations.NullMarked;
