# Action Cable's PostgreSQL adapter, which prints what it hears for good. It raises when its connection is lost, and is then made anew, as
# by the restart of its process.
require 'logger'
require 'active_record'
require 'action_cable'

$stdout.sync = true
Thread.report_on_exception = false
ActiveRecord::Base.establish_connection(ARGV[0])
server = ActionCable.server
server.config.cable = { 'adapter' => 'postgresql' }
server.config.logger = Logger.new(nil)

loop do
  server.config.pubsub_adapter.new(server).subscribe('news', ->(message) { $stdout.write("#{message}\n") })
  sleep
rescue PG::Error, ActiveRecord::ActiveRecordError => e
  warn e.message
  ActiveRecord::Base.connection_pool.disconnect!
  sleep 0.2
end
