# Action Cable's server with its PostgreSQL adapter, which takes its connections from Active Record.
require 'logger'
require 'active_record'
require 'action_cable'

ActiveRecord::Base.establish_connection(ARGV[0])
server = ActionCable.server
server.config.cable = { 'adapter' => 'postgresql' }
server.config.logger = Logger.new(nil)

heard = Queue.new
subscribed = Queue.new
server.pubsub.subscribe('news', ->(message) { heard << message }, -> { subscribed << true })
subscribed.pop
server.broadcast('news', "it's own")
# The adapter runs callbacks on a pool of threads, so the order of two that come together is not kept.
2.times.map { ActiveSupport::JSON.decode(heard.pop) }.sort.reverse.each { |message| puts message }
server.pubsub.shutdown
